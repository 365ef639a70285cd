"""Neural learners. Training needs the `neural` extra; scoring a stored network needs only NumPy."""
