"""`python -m rstream` is the `rstream` command."""

from rstream.cli import main

if __name__ == "__main__":
    main()
