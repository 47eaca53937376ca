"""`python -m apical`, which is also how `torchrun` starts training."""

from apical.cli.main import main

if __name__ == "__main__":
    main()
