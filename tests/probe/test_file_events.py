import os

import watchfiles

from console.probe.file_events import FileEvents
from tests.builders import eventually


def test_a_change_behind_a_link_is_heard_where_events_name_resolved_paths_as_on_macos(tmp_path, monkeypatch):
    (tmp_path / "private").mkdir()
    (tmp_path / "link").symlink_to("private")
    watch = watchfiles.watch

    def resolving(*folders, **options):
        for events in watch(*folders, **options):
            yield {(change, os.path.realpath(path)) for change, path in events}

    monkeypatch.setattr(watchfiles, "watch", resolving)
    heard = []
    events = FileEvents(heard.extend)
    events.want("ada", {str(tmp_path / "link"): {"loop-mode"}})
    events.start()
    try:
        eventually(lambda: heard)  # once the watch is on, in case of a change before it
        heard.clear()
        (tmp_path / "link/loop-mode.json").write_text("{}")
        assert set(eventually(lambda: heard)) == {"ada"}
    finally:
        events.close()
