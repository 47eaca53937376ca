"""Find the ultrasound fan, and crop and resample it for the network."""
