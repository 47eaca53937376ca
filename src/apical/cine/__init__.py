"""Files to a `Clip`, what is on its screen, and the crop that training and inference share."""
