assert curves["the loss network"][-1] > 0.6 and curves["the judge"][-1] - curves["the judge"][0] < 0.2
