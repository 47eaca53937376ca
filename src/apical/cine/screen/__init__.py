"""Find the ultrasound fan, and what else is on the screen."""
