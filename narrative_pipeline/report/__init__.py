"""What a study hands over: the HTML report and the exports."""
