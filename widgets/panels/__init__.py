"""The six panels. Each file says what its panel holds for one agent; `panel.py` draws any of them."""

from widgets.panels import aspirations, bridge, fairies, marker, monitors, plain, presence, steward, wake
from widgets.panels.panel import Filler

# For each place in the grid, the first filler that has something to say of this kind of loop gets it.
PLACES: tuple[tuple[Filler, ...], ...] = (
    (marker.fill, aspirations.goal, plain.loop),
    (wake.fill,),
    (presence.fill, bridge.fill, aspirations.runner, plain.jobs),
    (monitors.fill,),
    (fairies.fill,),
    (steward.fill, aspirations.questions, plain.spend),
)
TITLES = ("Marker", "Next wake", "Presence", "Monitors", "Fairies", "Steward")
