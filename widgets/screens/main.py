"""The main screen: the fleet, the selected agent's verdict and six panels, and the activity."""

from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from console.model.keys import Action, Shortcut
from console.model.status import AgentStatus
from console.views.tones import Line, muted, text
from widgets.context import ScreenContext
from widgets.dialogs import pages
from widgets.drawing.fitting import hanging, packed
from widgets.drawing.lines import TONES, UNDRAWABLE, Lines, Page
from widgets.parts import chrome
from widgets.parts.activity import Activity
from widgets.parts.fleet_table import FleetTable
from widgets.parts.footer import Footer, buttons
from widgets.parts.marks import FOR_MANY, felled_with
from widgets.parts.panels import PanelColumn
from widgets.parts.sessions import SessionGroup
from widgets.pasts import ask_for_pasts
from widgets.screens.base import ConsoleScreen
from widgets.screens.layout import Layout, arrange
from widgets.tasks import contained

if TYPE_CHECKING:
    from widgets.parts.filter_bar import FilterBar

_DEMO = Shortcut("demo", "d", "demo", "Watch simulated agents, one of which dies")
_FILTER_KEYS = [Shortcut("keep", "enter", "keep", ""), Shortcut("show all", "escape", "show all", "")]
_UNMARK = Shortcut("unmark", "escape", "unmark", "")
_MOST_BANNER_ROWS = 5
# The footer drops keys from the end when it runs out of room. An action that is not named here comes last.
_FIRST_IN_FOOTER = (Action.TRIAGE, Action.USER, Action.AUTO, Action.CLEAR, Action.END, Action.UNDO, Action.STEWARD)


def _matches(status: AgentStatus, wanted: str) -> bool:
    verdict, marker = status.verdict, status.seen.marker
    words = (status.name, verdict.state, verdict.cause or "", status.seen.kind, marker.topic if marker else "")
    haystack = " ".join((*words, *(finding.code for finding in status.findings))).casefold()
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
        self._sessions = SessionGroup()
        self._verdict = Lines(id="verdict")
        self.activity = Activity(context)
        self._lower = Horizontal(self.panels, self.activity)
        self._empty = Page(id="empty")
        self._footer = Footer()
        self._filter_bar: FilterBar | None = None
        self._filter = self._spotlight = ""
        self._everyone: list[AgentStatus] | None = None
        self._shown: list[AgentStatus] = []
        self._counts: Line = ()
        self._nobody = False
        self._shares = Layout()
        self._arranged_for: object = None
        self._footer_for: object = None

    def compose(self) -> ComposeResult:
        yield from (self._header, self._banner, self.table, self._sessions)
        yield from (self._verdict, self._lower, self._empty, self._footer)

    @property
    def subject(self) -> AgentStatus | None:
        return self.table.selected

    @property
    def typing(self) -> bool:
        return self._filter_bar is not None and self.focused is self._filter_bar.box

    def own_keys(self) -> list[Shortcut]:
        return self.context.keys.around_settings([_DEMO] if self._nobody else [])

    def help_lines(self) -> list[Line]:
        return pages.main_help(self.shortcuts(), self.subject)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While a filter is typed, the keys that move within it are its own."""
        if action == "choose_panel":
            return not self.typing
        return self.typing if action == "keep_filter" else True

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

    def on_session_group_toggled(self) -> None:
        self.fold_sessions()

    def fold_sessions(self) -> None:
        self._sessions.unfolded = not self._sessions.unfolded
        self.repaint()

    def swap_pane(self) -> None:
        self.activity.shows_pane = not self.activity.shows_pane
        self.repaint()

    def action_step(self, rows: int) -> None:
        self.table.action_step(rows)

    def action_choose_panel(self, by: int) -> None:
        self.panels.step(by)
        self.repaint()

    def action_demo(self) -> None:
        self.app.exit("demo")

    async def show_details(self) -> None:
        if (status := self.subject) is None or self.app.screen is not self:
            return
        with contained("showing the details"):
            now = self.context.fleet.now()
            if panel := self.panels.chosen_panel(status):
                await self.context.show_page(f"{status.name}: {panel.title}", pages.panel_page(panel, status, now))
            else:
                await self.context.show_page(status.name, pages.verdict_page(status, now))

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
        self._everyone = None
        self.repaint()

    def repaint(self) -> None:
        """Each part is drawn whatever becomes of the others, and the banner says what failed."""
        now, width = self.context.fleet.now(), max(self.app.size.width - 2, 2)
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
            self.panels.repaint(self.subject, now, self._shares.panel_width, self._shares.panels)
        with contained("drawing the activity"):
            self.activity.repaint(self.subject, now)
        with contained("asking for agents' pasts"):
            ask_for_pasts(self.context, self.table.in_sight)
        with contained("drawing the other sessions"):
            key = self.context.keys.button(Action.SESSIONS, "fold" if self._sessions.unfolded else "unfold")
            self._sessions.repaint(self.context.fleet.sessions(), key, now, self._shares.sessions)
        with contained("drawing the footer"):
            self._list_keys(width)

    def _list_agents(self, now: float) -> None:
        fleet = self.context.fleet
        is_ready = fleet.ready.is_set()
        if (everyone := fleet.statuses()) is not self._everyone:
            self._counts = chrome.counts_of(everyone)
            self._shown = [each for each in everyone if _matches(each, self._filter)] if self._filter else everyone
            self._everyone = everyone
        self._nobody = not everyone and is_ready
        self.table.show_marks(frozenset(each.key for each in self.context.marks.among(everyone)))
        self.table.show(self._shown, now, complete=is_ready)
        if self._spotlight != (name := self.context.extension.spotlight()):
            self._spotlight = name
            self.table.select(name)
        if self._filter_bar:
            self._filter_bar.show_tally(len(self._shown), len(everyone), typing=self.typing)

    def _header_line(self, counts: Line, now: float, width: int) -> Line:
        everyone = self._everyone or []
        mode = "read-only" if self.context.fleet.read_only else ""
        return chrome.header(everyone, counts, now, self.context.feed.coverage, mode, width)

    def _banner_lines(self) -> list[Line]:
        lines = chrome.trouble_lines(self.context) + self.context.extension.banner()
        if not self.context.fleet.ready.is_set():
            lines.append(text(muted("Still waiting to hear from some agents…")))
        return lines

    def _show_verdict(self, now: float, width: int) -> None:
        status, rows = self.subject, self._shares.verdict
        lines = [UNDRAWABLE]
        with contained("drawing the verdict"):
            lines = chrome.brief_verdict(status, now, self.context) if status else []
        gap: list[Line] = [()] if rows > 3 else []
        self._verdict.show(gap + packed(lines, width, rows - len(gap)))

    def _list_keys(self, width: int) -> None:
        status, keys = self.subject, self.context.keys
        everyone, marks = self._everyone or [], self.context.marks
        news = buttons(self.context.progress_line(), marks.tally(everyone, self._shown))
        if (source := (status, self._nobody, self.typing, width, news, self._counts, marks.keys)) == self._footer_for:
            return
        self._footer_for = source
        if self.typing:
            self._footer.list_keys([], _FILTER_KEYS, width)
            return
        if marked := marks.among(everyone):
            offered = [action for action in FOR_MANY if any(self.context.offers(action, each) for each in marked)]
            last = [_FILTER_KEYS[1] if self._filter else _UNMARK, keys.actions[Action.HELP]]
            self._footer.list_keys([keys.actions[action] for action in offered], last, width, news)
            return
        always = (Action.HELP, Action.QUIT)
        shown_elsewhere = (*always, Action.SESSIONS)
        remedy = [status.verdict.remedy] if status and status.verdict.remedy else []
        offered = [
            action
            for action in dict.fromkeys((*remedy, *_FIRST_IN_FOOTER, *keys.actions))
            if action in keys.actions and action not in shown_elsewhere and self.context.offers(action, status)
        ]
        first = [keys.actions[action] for action in offered if action in (*remedy, *_FIRST_IN_FOOTER)]
        rest = [keys.actions[action] for action in offered if action not in (*remedy, *_FIRST_IN_FOOTER)]
        alike = felled_with(status, everyone) if status and not self.context.obstacle(Action.ALIKE, status) else []
        if len(alike) > 1:
            first.insert(1, keys.actions[Action.ALIKE]._replace(label=f"mark all {len(alike)}"))
        wanted = self.own_keys() if self._nobody else [*first, *keys.extras, *rest]
        self._footer.list_keys(wanted, [keys.actions[action] for action in always], width, news)

    def _arrange(self) -> None:
        width, height = self.app.size
        banner = len(self._banner.lines)
        rows = height - 2 - banner - (1 if self._filter_bar and self._filter_bar.display else 0)
        sessions = self.context.fleet.sessions()
        shares = arrange(width, rows, len(self._everyone or ()), self._sessions.rows_wanted(sessions))
        if self._nobody:
            shares = Layout(sessions=shares.sessions)
        risen = any(session.waits for session in sessions)
        if (source := (shares, banner, rows, width, len(sessions), risen)) == self._arranged_for:
            return
        self._arranged_for, self._shares = source, shares
        heights = {
            self._banner: banner,
            self.table: shares.table,
            self._sessions: shares.sessions,
            self._verdict: shares.verdict,
            self._lower: shares.panels,
            self._empty: rows - shares.sessions if self._nobody else 0,
        }
        for widget, share in heights.items():
            widget.display = share > 0
            widget.styles.height = max(share, 0)
        self.panels.styles.width = shares.panel_width
        self.activity.display = shares.panel_width < width
        if risen:
            self.move_child(self._sessions, after=self._banner)
        else:
            self.move_child(self._sessions, after=self.table)
        if self._nobody and sessions:
            self._empty.show(pages.no_loop_page(sessions, self.own_keys()[0].key))
        elif self._nobody:
            fleet = self.context.fleet
            self._empty.show(pages.empty_page(fleet.roster.looked, fleet.all_names(), self.own_keys()[0].key))
        elif not self.typing:
            self.set_focus(self.table)
        self.call_after_refresh(self.repaint)
