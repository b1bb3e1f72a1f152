# The Iraq War in the UN General Debate speeches of 2002-2007.
# Download the UN General Debate Corpus (Jankin, Baturo and Dasandi, doi:10.7910/DVN/0TJX8Y)
# and unpack its TXT folder beside this file.
corpus:
  path: TXT
  filename: "{country}_{session}_{year}.txt"
  years: 2002-2007
  metadata:
    # The 49 states named as the coalition in March 2003, from press lists of the time.
    - {path: coalition.csv, key: country}
topics:
  count: 15
models:
  # answers.csv is model-labelled: a large language model answered questions.yaml for all 1,138
  # speeches, and no person has checked it. To read them afresh, name local or anthropic:MODEL.
  reader: table:answers.csv
studies:
  iraq:
    interest: The Iraq War
    questions: questions.yaml
    documents: 400              # the most that are read; the rest are predicted
    narratives: 3
    compare: [coalition]
    speaker: country
