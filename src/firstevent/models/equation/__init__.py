"""Published models: an equation that a person can type in, and fitted models written out as one."""
