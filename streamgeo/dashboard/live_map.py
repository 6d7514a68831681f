"""The subscriber and the server, put together."""

import socket
from collections.abc import Callable, Collection

from streamgeo.api import Geolocator
from streamgeo.dashboard.server import address_of, serving
from streamgeo.dashboard.subscriber import Subscriber
from streamgeo.dashboard.window import Window
from streamgeo.kafka.settings import Connection, Topics


async def show_map(
    listener: socket.socket,
    geolocator: Geolocator,
    connection: Connection,
    topics: Topics,
    group: str,
    *,
    host_names: Collection[str] = (),
    announce: Callable[[str], object],
) -> None:
    """Until cancelled. `announce` gets the map's address once it answers."""
    geolocator.locate(["Fog in San Francisco"], explain=True)  # loads the kernels
    subscriber = Subscriber(connection, topics, group, Window())
    async with serving(listener, subscriber, geolocator, host_names):
        announce(address_of(listener))
        await subscriber.run()
