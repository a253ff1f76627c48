"""What each panel says of the selected agent. A kind of loop names its six."""
