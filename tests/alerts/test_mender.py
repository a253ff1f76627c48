"""When the watcher carries out what the rules allow."""

import re

import pytest

from console.alerts.mending import Mender
from console.model.alerts import Episode
from console.model.settings import AlertSettings
from tests.builders import configure, eventually, fleet_of


@pytest.mark.parametrize(("seconds_since_the_message", "tries"), [(100, 0), (121, 1)])
def test_a_persons_message_holds_mending_for_the_hold_and_no_longer(ada, seconds_since_the_message, tries):
    configure(f'[[agents]]\nhome = "{ada.home}"\nauto_revive = 3\nlaunch = ["claude"]\n')
    ada.marker()
    ada.session().looping(5 - seconds_since_the_message, due=840).live().kill()
    with fleet_of(follow=False, now=lambda: ada.now) as fleet:
        (status,) = fleet.statuses()
        mender = Mender(fleet, print)
        mender.consider(status, Episode("dead/process-gone", ada.now - 60), AlertSettings(hold=120), ada.now)
        eventually(lambda: not mender.busy)
        assert len(fleet.status(status.key).memory.tries) == tries
        if not tries:
            (line,) = mender.account(status, AlertSettings(hold=120), ada.now).lines
            assert re.fullmatch(r"auto_revive tries at .*, since a person has just typed to it", line)
