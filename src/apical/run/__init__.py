"""From files to results: one clip, one study, or a whole export."""
