"""Cha, Gwon and Kung, "Geolocation with Subsampled Microblog Social Media" (2015)."""
