# Claims made against climate science and climate policy. The categories are those of CARDS (Coan,
# Boussalis, Cook and Nanko 2021), whose codes are in the notes. A model wrote the definitions and
# invented the examples.
narratives:
  - name: Warming is not happening
    definition: The planet is not heating up, or the signs that it is are missing.
    notes: CARDS 1
    sub_narratives:
      - name: Ice is not melting
        definition: Sea ice, glaciers and the ice sheets of Greenland and Antarctica are stable or growing.
        examples: Arctic sea ice has recovered, and Antarctic ice covers more than ever.
        notes: CARDS 1_1
      - name: Cooling is coming
        definition: The world is entering a period of global cooling or a new ice age.
        examples: With the sun going quiet, we should prepare for decades of cold.
        notes: CARDS 1_2
      - name: The weather is cold
        definition: Cold winters, frost and heavy snow show that there is no global warming.
        examples: Another record snowfall and freezing temperatures. So much for warming.
        notes: CARDS 1_3
      - name: Warming has paused
        definition: Global temperatures have not risen for many years.
        examples: Satellites show no warming trend for the past eighteen years.
        notes: CARDS 1_4
      - name: Sea-level rise is overstated
        definition: The seas rise slowly or not at all, and the rise is not accelerating.
        examples: Tide gauges show the same few millimetres a year as a century ago.
        notes: CARDS 1_6
      - name: Extremes are not increasing
        definition: Hurricanes, floods, droughts and heat waves are no worse than before, or have no link to climate change.
        examples: There is no upward trend in tornadoes or in hurricanes that make landfall.
        notes: CARDS 1_7
  - name: People are not the cause
    definition: Human emissions of greenhouse gases are not what changes the climate.
    notes: CARDS 2
    sub_narratives:
      - name: Natural cycles
        definition: The sun, ocean cycles and natural variation drive the climate, which has been warmer in the past.
        examples: The Medieval Warm Period was warmer than today, without any industry.
        notes: CARDS 2_1
      - name: No evidence for the greenhouse effect
        definition: Nothing shows that carbon dioxide drives temperature; it is a trace gas, or it follows warming.
        examples: Ice cores show that CO2 rises centuries after temperature does.
        notes: CARDS 2_3
  - name: The impacts are not bad
    definition: Global warming and carbon dioxide do little harm, or do good.
    notes: CARDS 3
    sub_narratives:
      - name: Sensitivity is low
        definition: Climate sensitivity is low and feedbacks are negative, so more CO2 brings little warming.
        examples: Doubling carbon dioxide would warm the world by one degree at most.
        notes: CARDS 3_1
      - name: Species are unharmed
        definition: Animals, plants and coral reefs adapt to warming and acidification, or thrive.
        examples: Polar bear populations are healthy, and corals recover from bleaching.
        notes: CARDS 3_2
      - name: CO2 is beneficial
        definition: Carbon dioxide is plant food and no pollutant; it greens the earth and raises crop yields.
        examples: Plants grown in air with elevated CO2 grow faster and need less water.
        notes: CARDS 3_3
  - name: Solutions will not work
    definition: Measures against climate change are harmful, useless or unneeded.
    notes: CARDS 4
    sub_narratives:
      - name: Policies do harm
        definition: Climate regulations and carbon taxes raise prices, destroy jobs, hurt the poor or limit freedom.
        examples: Cap and trade would cost every family thousands and close our factories.
        notes: CARDS 4_1
      - name: Policies are ineffective
        definition: Cutting emissions makes no difference to the climate, or other countries will undo it.
        examples: The treaty would avert a hundredth of a degree while China keeps building coal plants.
        notes: CARDS 4_2
      - name: Clean energy fails
        definition: Wind, solar and biofuels are unreliable, costly or damaging.
        examples: Wind farms live on subsidies and give no power when it is needed.
        notes: CARDS 4_4
      - name: Fossil fuels are needed
        definition: Coal, oil and gas are cheap and plentiful, and prosperity depends on them.
        examples: Affordable energy from fossil fuels has lifted billions out of poverty.
        notes: CARDS 4_5
  - name: The science or the movement is unreliable
    definition: Climate science, and those who speak for it, cannot be trusted.
    notes: CARDS 5
    sub_narratives:
      - name: The science is unreliable
        definition: Climate models are wrong, temperature records are flawed, and there is no scientific consensus.
        examples: The models have failed to predict what was observed, and the science is far from settled.
        notes: CARDS 5_1
      - name: The movement is unreliable
        definition: Climate scientists, activists, politicians and the media are alarmist, biased or corrupt.
        examples: The alarmists spread scare stories to keep their grants and silence sceptics.
        notes: CARDS 5_2
