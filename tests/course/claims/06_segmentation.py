assert kept["after"] > kept["before"] + 0.3
