"""The main screen: the fleet, the selected agent's verdict and six panels, and the activity."""

from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from console.fleet.finished import is_finished
from console.model.activity import OtherSession
from console.model.keys import Action, Shortcut
from console.model.status import AgentStatus
from console.views.tones import Line, muted, text
from widgets.context import ScreenContext
from widgets.dialogs import pages
from widgets.drawing.fitting import hanging, packed
from widgets.drawing.lines import TONES, UNDRAWABLE, Lines, Page
from widgets.parts import chrome
from widgets.parts.activity import Activity
from widgets.parts.finished import FinishedGroup
from widgets.parts.fleet_table import FleetTable
from widgets.parts.footer import Footer, buttons
from widgets.parts.panels import PanelColumn
from widgets.parts.sessions import SessionGroup
from widgets.pasts import ask_for_pasts
from widgets.screens.base import ConsoleScreen
from widgets.screens.layout import Layout, arrange
from widgets.screens.main_keys import KEEP_FILTER, SHOW_ALL, UNMARK, keys_for_marked, keys_for_selected
from widgets.tasks import contained

if TYPE_CHECKING:
    from widgets.parts.filter_bar import FilterBar

_DEMO = Shortcut("demo", "d", "demo", "Watch simulated agents, one of which dies")
_SETUP = Shortcut("setup", "S", "setup", "Install the hooks, an alert channel and the watcher")
_MOST_BANNER_ROWS = 5


def _matches(status: AgentStatus, wanted: str) -> bool:
    words = [status.name, status.verdict.state, status.verdict.cause or "", status.seen.kind]
    if status.seen.marker:
        words.append(status.seen.marker.topic)
    words += [finding.code for finding in status.findings]
    haystack = " ".join(words).casefold()
    return all(word in haystack for word in wanted.casefold().split())


class MainScreen(ConsoleScreen):
    COMPONENT_CLASSES = TONES
    AUTO_FOCUS = "FleetTable"
    BINDINGS = [
        Binding("down", "step(1)", priority=True),
        Binding("up", "step(-1)", priority=True),
        Binding("tab,right", "choose_panel(1)", priority=True),
        Binding("shift+tab,left", "choose_panel(-1)", priority=True),
        Binding("enter", "keep_filter", priority=True),
        Binding("escape", "show_all", priority=True),
    ]

    def __init__(self, context: ScreenContext) -> None:
        super().__init__(context)
        self.table = FleetTable()
        self.panels = PanelColumn()
        self._header = Lines(id="header")
        self._banner = Lines(id="banner")
        self._finished = FinishedGroup()
        self._sessions = SessionGroup()
        self._verdict = Lines(id="verdict")
        self.activity = Activity(context)
        self._lower = Horizontal(self.panels, self.activity)
        self._empty = Page(id="empty")
        self._footer = Footer()
        self._filter_bar: FilterBar | None = None
        self._filter = ""
        self._spotlight = ""
        self._everyone: list[AgentStatus] = []
        self._rows_wanted = 0  # whatever the filter hides, so that typing one moves nothing
        self._listed_for: object = None
        self._shown: list[AgentStatus] = []
        self._counts: Line = ()
        self._no_agents = False
        self._room = Layout()
        self._arranged_for: object = None
        self._footer_for: object = None

    def compose(self) -> ComposeResult:
        yield from (self._header, self._banner, self.table, self._finished, self._sessions)
        yield from (self._verdict, self._lower, self._empty, self._footer)

    @property
    def subject(self) -> AgentStatus | None:
        return self.table.selected

    @property
    def typing(self) -> bool:
        return self._filter_bar is not None and self.focused is self._filter_bar.box

    def own_keys(self) -> list[Shortcut]:
        return self.context.keys.around_settings([_SETUP, _DEMO] if self._no_agents else [])

    def help_lines(self) -> list[Line]:
        return pages.main_help(self.shortcuts(), self.subject)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While a filter is typed, the keys that move within it are its own."""
        if action == "choose_panel":
            return not self.typing
        if action == "keep_filter":
            return self.typing
        return True

    def on_mount(self) -> None:
        self.repaint()

    def on_resize(self) -> None:
        self.repaint()

    def on_rows_moved(self) -> None:
        self.repaint()

    def on_fleet_table_mark_clicked(self) -> None:
        if self.subject and not self.context.obstacle(Action.MARK, self.subject):
            self.context.marks.toggle([self.subject])
        self.repaint()

    async def on_rows_opened(self) -> None:
        self.panels.chosen = None
        await self.show_details()

    async def on_panel_column_opened(self) -> None:
        await self.show_details()
        self.panels.chosen = None

    def on_group_toggled(self) -> None:
        self.fold_groups()

    def fold_groups(self) -> None:
        unfolded = not self._sessions.unfolded
        self._sessions.unfolded = unfolded
        self._finished.unfolded = unfolded
        self.repaint()

    def action_step(self, rows: int) -> None:
        self.table.action_step(rows)

    def action_choose_panel(self, by: int) -> None:
        self.panels.step(by)
        self.repaint()

    def action_setup(self) -> None:
        self.app.exit("setup")

    def action_demo(self) -> None:
        self.app.exit("demo")

    async def show_details(self) -> None:
        from widgets.dialogs.details import panel_page, verdict_page

        status = self.subject
        if status is None or self.app.screen is not self:
            return
        with contained("showing the details"):
            now = self.context.fleet.now()
            panel = self.panels.chosen_panel(status)
            if panel:
                await self.context.show_page(f"{status.name}: {panel.title}", panel_page(panel, status, now))
            else:
                await self.context.show_page(status.name, verdict_page(status, now))

    async def ask_filter(self) -> None:
        from widgets.parts.filter_bar import FilterBar

        if self._filter_bar is None:
            self._filter_bar = FilterBar()
            await self.mount(self._filter_bar, before=self.table)
        self._filter_bar.display = True
        self.set_focus(self._filter_bar.box)
        self.repaint()

    def on_input_changed(self, _: events.Event) -> None:
        self._apply_filter()

    async def action_keep_filter(self) -> None:
        if self._filter_bar:
            await self._filter_bar.caught_up()
            self._filter_bar.display = bool(self._filter_bar.box.value)
        self.set_focus(self.table)
        self._apply_filter()

    async def action_show_all(self) -> None:
        self.panels.chosen = None
        if not (self._filter or self.typing):
            self.context.marks.clear()
        if self._filter_bar:
            await self._filter_bar.caught_up()
            self._filter_bar.box.clear()
        await self.action_keep_filter()

    def _apply_filter(self) -> None:
        self._filter = self._filter_bar.box.value if self._filter_bar else ""
        self.repaint()

    def repaint(self) -> None:
        """Each part is drawn whatever becomes of the others, and the banner says what failed."""
        now = self.context.fleet.now()
        width = max(self.app.size.width - 2, 2)
        counts = chrome.STALLED  # unless the agents can be listed, nobody is called well
        with contained("listing the agents"):
            self._list_agents(now)
            counts = chrome.STALLED + self._counts if self.context.fleet.stall else self._counts
        with contained("drawing the banner"):
            lines = self._banner_lines()
            self._banner.show([row for line in lines for row in hanging(line, width)][:_MOST_BANNER_ROWS])
            self._arrange()
        header = UNDRAWABLE
        with contained("drawing the header"):
            header = self._header_line(counts, now, width)
        self._header.show([header])
        self._show_verdict(now, width)
        with contained("drawing the panels"):
            hint = () if self.activity.display else self.context.keys.button(Action.ACTIVITY)
            self.panels.repaint(self.subject, now, self._room.panel_width, self._room.panels, hint)
        with contained("drawing the activity"):
            self.activity.repaint(self.subject, now)
        with contained("asking for agents' pasts"):
            ask_for_pasts(self.context, self.table.pages_in_sight)
        with contained("drawing the groups"):
            key = self.context.keys.button(Action.SESSIONS, "fold" if self._sessions.unfolded else "unfold")
            self._finished.repaint(key)
            self._sessions.repaint(self.context.fleet.sessions(), key, now, self._room.sessions)
        with contained("drawing the footer"):
            self._list_keys(width)

    def _list_agents(self, now: float) -> None:
        fleet = self.context.fleet
        is_ready = fleet.ready.is_set()
        everyone = fleet.statuses()
        self._choose_rows(everyone)
        self._no_agents = not everyone and is_ready
        self.table.show_marks(frozenset(each.key for each in self.context.marks.among(everyone)))
        self.table.show(self._shown, now, complete=is_ready)
        spotlight = self.context.extension.spotlight()
        if spotlight != self._spotlight:
            self._spotlight = spotlight
            self.table.select(spotlight)
        if self._filter_bar:
            self._filter_bar.show_tally(len(self._shown), len(everyone), typing=self.typing)

    def _choose_rows(self, everyone: list[AgentStatus]) -> None:
        """A filter finds a finished loop whether or not its group is folded."""
        in_hand = self.context.marks.keys
        selected = self.subject and self.context.fleet.status(self.subject.key)  # it may have finished just now
        if selected and is_finished(selected):
            in_hand |= {selected.key}
        inputs = (self._filter, self._finished.unfolded, in_hand)
        if everyone is self._everyone and inputs == self._listed_for:
            return
        self._counts = chrome.counts_of(everyone)
        rows = self._finished.rows_among(everyone, in_hand)
        self._shown = [each for each in everyone if _matches(each, self._filter)] if self._filter else rows
        self._rows_wanted = max(len(rows), len(self._shown))
        self._everyone = everyone
        self._listed_for = inputs

    def _header_line(self, counts: Line, now: float, width: int) -> Line:
        everyone = self._everyone
        mode = "read-only" if self.context.fleet.read_only else ""
        return chrome.header(everyone, counts, now, self.context.feed.coverage, mode, width)

    def _banner_lines(self) -> list[Line]:
        lines = chrome.trouble_lines(self.context) + self.context.extension.banner()
        if not self.context.fleet.ready.is_set():
            lines.append(text(muted("Still waiting to hear from some agents…")))
        return lines

    def _show_verdict(self, now: float, width: int) -> None:
        status = self.subject
        rows = self._room.verdict
        lines = [UNDRAWABLE]
        with contained("drawing the verdict"):
            lines = chrome.brief_verdict(status, now, self.context) if status else []
        gap: list[Line] = [()] if rows > 3 else []
        self._verdict.show(gap + packed(lines, width, rows - len(gap)))

    def _list_keys(self, width: int) -> None:
        everyone = self._everyone
        marks = self.context.marks
        news = buttons(self.context.progress_line(), marks.tally(everyone, self._shown))
        inputs = (self.subject, self._no_agents, self.typing, width, news, self._counts, marks.keys)
        if inputs == self._footer_for:
            return
        self._footer_for = inputs
        marked = marks.among(everyone)
        help_key = self.context.keys.actions[Action.HELP]
        quit_key = self.context.keys.actions[Action.QUIT]
        if self.typing:
            self._footer.list_keys([], [KEEP_FILTER, SHOW_ALL], width)
        elif marked:
            escape = SHOW_ALL if self._filter else UNMARK
            self._footer.list_keys(keys_for_marked(self.context, marked), [escape, help_key], width, news)
        elif self._no_agents:
            self._footer.list_keys(self.own_keys(), [help_key, quit_key], width, news)
        else:
            offered = keys_for_selected(self.context, self.subject, everyone)
            self._footer.list_keys(offered, [self.context.keys.actions[Action.REPORT], help_key, quit_key], width, news)

    def _arrange(self) -> None:
        """Shares out the screen's room, if what that depends on has changed."""
        width, height = self.app.size
        banner_rows = len(self._banner.lines)
        rows = height - 2 - banner_rows  # the header and the footer take one each
        if self._filter_bar and self._filter_bar.display:
            rows -= 1
        if self._finished.members:
            rows -= 1
        sessions = self.context.fleet.sessions()
        room = arrange(width, rows, self._rows_wanted, self._sessions.rows_wanted(sessions))
        if self._no_agents:
            room = Layout(sessions=room.sessions)
        a_session_waits = any(session.waits for session in sessions)
        inputs = (room, banner_rows, rows, width, self._finished.members > 0, len(sessions), a_session_waits)
        if inputs == self._arranged_for:
            return
        self._arranged_for = inputs
        self._room = room
        self._resize_parts(width, rows)
        self.move_child(self._sessions, after=self._banner if a_session_waits else self._finished)
        if self._no_agents:
            self._empty.show(self._no_agents_page(sessions))
        elif not self.typing:
            self.set_focus(self.table)
        self.call_after_refresh(self.repaint)

    def _resize_parts(self, width: int, rows: int) -> None:
        room = self._room
        heights = {
            self._banner: len(self._banner.lines),
            self.table: room.table,
            self._finished: min(self._finished.members, 1),
            self._sessions: room.sessions,
            self._verdict: room.verdict,
            self._lower: room.panels,
            self._empty: rows - room.sessions if self._no_agents else 0,
        }
        for widget, height in heights.items():
            widget.display = height > 0
            widget.styles.height = max(height, 0)
        self.panels.styles.width = room.panel_width
        self.activity.display = room.panel_width < width

    def _no_agents_page(self, sessions: list[OtherSession]) -> list[Line]:
        setup, demo = self.own_keys()
        offers = pages.offer_lines(setup.key, demo.key)
        if sessions:
            return pages.no_loop_page(sessions, offers)
        fleet = self.context.fleet
        return pages.empty_page(fleet.roster.looked, fleet.all_names(), offers)
