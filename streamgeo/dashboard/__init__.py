"""The live map: a subscriber of the output topic, and the page that shows it."""
