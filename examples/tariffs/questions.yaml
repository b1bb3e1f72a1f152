# The local reader checks each statement against single sentences, so each is short and plain,
# and uses words that its rivals do not.
questions:
- id: purpose
  text: What are tariffs for?
  options:
    protection: The tariff should protect domestic industry.
    revenue: Duties should be limited to the revenue that the Government needs.
- id: policy
  text: What should be done?
  options:
    keep: Protective duties should be maintained.
    cut_taxes: Tariff taxation should be reduced.
    lower_barriers: Trade barriers between nations should be removed.
- id: effect
  text: What does trade policy do for people at home?
  options:
    wages: Protection brings prosperity and high wages.
    burden: The tariff is an unjust burden on consumers.
    jobs: Trade creates jobs.
- id: competition
  text: Who gains and who loses by competition?
  options:
    cheap_imports: Cheap foreign imports injure our manufacturers.
    privilege: The tariff favors a privileged few.
    compete: Americans can compete in the world economy.
- id: markets
  text: Which market matters?
  options:
    home: The home market should be kept for American producers.
    world: We must open world markets to our exports.
- id: agreements
  text: What kind of bargain is sought with other countries?
  options:
    reciprocity: Reciprocity treaties will extend our commerce.
    free_trade: We seek agreements for free and fair trade.
