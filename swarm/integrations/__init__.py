"""The interfaces of other tools, with our search behind them."""
