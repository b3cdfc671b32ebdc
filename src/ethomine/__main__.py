"""Run the command as ``python -m ethomine``."""

from ethomine.cli import main

if __name__ == "__main__":
    main()
