assert table["id"]["frozen photo"] > table["id"].max() - 0.1 and table["mouth_gain"]["frozen photo"] < 0.3
