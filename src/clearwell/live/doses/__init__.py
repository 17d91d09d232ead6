"""The dose for the next shift, from running sensors and the permit. Nothing is sent to a controller."""
