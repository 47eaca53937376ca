"""From outlines to beats, volumes, ejection fraction and annular excursion."""
