"""The studies. Each gathers predictions and hands them to `road`, which estimates, pools and checks."""
