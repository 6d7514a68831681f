"""streamgeo: locate posts from their text."""
