# The local reader checks each statement against single sentences, so each is short and plain.
questions:
- id: purpose
  text: What are tariffs for?
  options:
    protection: Tariffs should protect domestic industry.
    revenue: Tariffs should only raise the revenue that the government needs.
- id: level
  text: Should duties go up or down?
  options:
    raise: Duties on imports should be raised or maintained.
    reduce: Duties on imports should be reduced.
- id: effect
  text: What does the tariff do to people at home?
  options:
    benefit: The tariff is good for the country.
    burden: The tariff is an unjust burden on the people.
- id: competition
  text: How is foreign competition regarded?
  options:
    threat: Foreign competition harms our workers and producers.
    welcome: We can compete and win in world markets.
- id: openness
  text: What should be done about trade with other countries?
  options:
    open: Trade barriers should be removed.
    enforce: Other countries trade unfairly with us.
- id: exports
  text: What do exports bring?
  options:
    jobs: Trade creates jobs.
    markets: Our farmers and manufacturers need foreign markets.
