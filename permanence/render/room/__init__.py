"""The `room` look: textured panels around the objects, lit by a sky and a key light that casts soft shadows."""
