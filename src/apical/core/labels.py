"""The values in a label image, as CAMUS numbers them."""

CAVITY = 1
MYOCARDIUM = 2
ATRIUM = 3
STRUCTURES = {"cavity": CAVITY, "myocardium": MYOCARDIUM, "atrium": ATRIUM}
