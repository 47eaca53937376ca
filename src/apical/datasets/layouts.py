from apical.datasets.camus import camus_cases
def open_dataset(root, split):
    return "CAMUS", [c for c in camus_cases(root) if c.split == split]
