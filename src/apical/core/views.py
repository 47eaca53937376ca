"""The kinds of picture that the view network tells apart, in the order of its outputs."""

VIEW_CLASSES = {
    "A4C": "an apical four-chamber view",
    "A2C": "an apical two-chamber view",
    "A3C": "an apical three- or five-chamber view",
    "heart": "another view of the heart",
    "other": "something other than a heart",
}
A4C, A2C, OUTFLOW, OTHER_HEART, NOT_A_HEART = range(len(VIEW_CLASSES))
