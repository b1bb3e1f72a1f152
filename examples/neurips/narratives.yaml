# Neural against Bayesian research in NeurIPS papers. Put the abstracts beside this file, as a table
# with the columns id, year and text; github.com/rbnyng/mlanthology has those of 1987-2019.
corpus:
  path: abstracts.parquet
topics:
  count: 20
models:
  reader: local                 # runs on this machine, with no key
studies:
  approaches:
    interest: Neural networks and Bayesian methods
    questions: questions.yaml
    documents: 400              # the most that are read; the rest are predicted
    narratives: 3
