"""Labelled data sets, for training and for scoring."""
