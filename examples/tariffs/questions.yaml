# The local reader checks each statement against single sentences, so each is short and plain,
# and uses words that its rivals do not.
questions:
- id: purpose
  text: What is trade policy for?
  options:
    protection: The tariff should protect domestic industry.
    revenue: Duties should be limited to the revenue that the Government needs.
    exchange: Trade should be free and fair.
- id: policy
  text: What should be done?
  options:
    keep: The protective tariff should be maintained.
    cut_taxes: Tariff taxation should be reduced.
    lower_barriers: Trade barriers between nations should be removed.
- id: effect
  text: What does trade policy do for people at home?
  options:
    wages: Protection benefits American labor.
    burden: Taxes on imports burden the people.
    jobs: Trade creates jobs.
- id: concern
  text: What is the chief concern?
  options:
    cheap_imports: Foreign imports injure our manufacturers.
    surplus: The Treasury collects an unnecessary surplus.
    competing: America must compete globally.
- id: markets
  text: What should happen to goods at the border?
  options:
    home: The home market should be kept for American producers.
    free_list: Necessaries and raw materials should be free of duty.
    world: We must open world markets to our exports.
- id: verdict
  text: What has protection done?
  options:
    prosperity: The tariff has made the country prosperous.
    prices: High duties raise prices for consumers.
    danger: Protectionism must be resisted.
