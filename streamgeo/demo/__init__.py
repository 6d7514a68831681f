"""A broker, a worker, a feed and the live map, on one machine."""
