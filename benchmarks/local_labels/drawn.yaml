# More subjects for the entailment model's adapter. For each pair of statements, about 24 sentences
# were drawn from the 110 nearest in meaning to either. drawn.csv, which is model-labelled, says
# whether each states or suggests the first and the second. A subject that subjects.yaml also has
# is held out together with that one.
palestine:
  source: ungdc
  questions:
  - - Israel's settlements are illegal.
    - Israel has a right to defend itself.
  - - We support a two-state solution.
    - The peace process has failed or is stalled.
  - - Israel is to blame for the violence.
    - Palestinian militants or terrorists cause the violence.
  - - Our country gives or offers aid to the Palestinians.
    - Our country has recognized the State of Palestine.
  - - The recent agreement between Israel and the Palestinians is welcome, and gives hope.
    - The situation in the Middle East is alarming.
cuba:
  source: ungdc
  questions:
  - - We should lift the embargo on Cuba.
    - The Cuban government represses its people or threatens its neighbours.
  - - The blockade harms ordinary Cubans.
    - The blockade violates international law.
  - - Better relations between Cuba and the United States are welcome.
    - Cuba helps other countries with doctors and training.
council:
  source: ungdc
  questions:
  - - The veto should be limited or abolished.
    - The veto is necessary and should be kept.
  - - The Security Council needs more permanent members.
    - Only non-permanent seats should be added to the Security Council.
  - - The Security Council has failed in its duty.
    - The Security Council has become more effective.
  - - Africa is unfairly left out of the Security Council.
    - Our country seeks a seat on the Security Council.
nuclear:
  source: ungdc
  questions:
  - - We should abolish nuclear weapons.
    - Nuclear deterrence keeps the peace.
  - - The Non-Proliferation Treaty is discriminatory.
    - All states should join or uphold the Non-Proliferation Treaty.
  - - Iran's nuclear programme is or was a threat.
    - Every country has a right to peaceful nuclear energy.
  - - Nuclear tests damage health and the environment.
    - Disarmament talks are making progress.
debt:
  source: ungdc
  questions:
  - - Poor countries' debts should be cancelled.
    - Debtor countries must honour their obligations and reform their economies.
  - - Debt payments take money from health and education.
    - Debt relief has helped our country.
  - - Current debt relief is too slow or too small.
    - The creditors' new initiative is welcome.
  - - Structural adjustment has hurt the poor.
    - Economic reforms have brought growth.
kosovo:
  source: ungdc
  questions:
  - - Military intervention in the Balkans is or was justified.
    - The bombing of Yugoslavia was illegal or wrong.
  - - Kosovo's independence should be recognized.
    - Serbia's sovereignty and territorial integrity must be respected.
  - - Our country has sent troops or police to the Balkans.
    - Our country gives the Balkans aid, shelter or money.
  - - Bosnia is recovering and making progress towards peace.
    - Bosnia is suffering war, atrocities and destruction.
  - - The arms embargo on Bosnia should be lifted.
    - The United Nations has failed in Bosnia.
somalia:
  source: ungdc
  questions:
  - - Somalia's new government or elections are welcome and deserve support.
    - Somalia is suffering anarchy, violence and famine.
  - - The United Nations should take the lead in Somalia.
    - Somalis themselves must solve their problems.
  - - The Sudanese government is responsible for atrocities in Darfur.
    - Rebels or outsiders are to blame for the conflict in Sudan.
  - - Peacekeepers are helping and are needed.
    - Foreign troops should leave Somalia.
vietnam:
  source: ungdc
  questions:
  - - The United States is the aggressor in Viet Nam.
    - North Viet Nam or communism is the aggressor.
  - - The bombing of North Viet Nam must stop.
    - Foreign forces are in South Viet Nam to defend it.
  - - Only negotiation can end the war in Viet Nam.
    - The war in Viet Nam endangers world peace.
china_seat:
  source: ungdc
  questions:
  - - Taiwan should be admitted to the United Nations.
    - Taiwan is part of China.
  - - The People's Republic of China should have China's seat.
    - The communist regime in China is aggressive or unfit for membership.
  - - Taiwan is a successful democracy.
    - Taiwan has helped our country.
terrorism:
  source: ungdc
  questions:
  - - Poverty and injustice breed terrorism.
    - Nothing can justify terrorism.
  - - Terrorism should not be linked to any religion.
    - Religious extremism causes terrorism.
  - - The fight against terrorism must respect human rights.
    - Force must be used against terrorists and states that shelter them.
  - - Our country has suffered from terrorism.
    - Our country has passed laws or joined treaties against terrorism.
court:
  source: ungdc
  questions:
  - - We should support the International Criminal Court.
    - We should reject the International Criminal Court.
  - - The Court ends impunity.
    - The Court is biased or politicized.
  - - We should abolish the death penalty.
    - Each country may decide for itself on the death penalty.
pandemic:
  source: ungdc
  questions:
  - - Rich countries have hoarded vaccines.
    - International cooperation on vaccines has worked.
  - - Patents on medicines should be waived.
    - Our country has donated vaccines or medicines.
  - - The pandemic has wrecked our economy.
    - Our country has handled the epidemic well.
colonies:
  source: ungdc
  questions:
  - - Colonies must be given independence at once.
    - Independence should come gradually and after preparation.
  - - Colonial rule exploits and oppresses.
    - Colonial powers have brought progress to their territories.
  - - Force should be used against the regime in Rhodesia.
    - The Rhodesian question should be settled by talks.
  - - Sanctions on Rhodesia have failed.
    - Britain is responsible for the situation in Rhodesia.
peacekeeping:
  source: ungdc
  questions:
  - - United Nations peacekeeping is a success.
    - Peacekeeping is failing or lacks resources.
  - - Our country contributes troops to peacekeeping.
    - All members must pay their share of peacekeeping.
  - - Haiti's future is hopeful.
    - Haiti's future is alarming.
aid:
  source: ungdc
  questions:
  - - Rich countries have broken their promises of aid.
    - Our country has increased its aid.
  - - Aid should come without conditions.
    - Aid works only with good governance.
  - - Aid creates dependence.
    - More aid is needed to end poverty.
cyprus:
  source: ungdc
  questions:
  - - Turkish troops are occupying Cyprus and should leave.
    - Turkish Cypriots are oppressed or isolated.
  - - The people of Kashmir must decide their own future.
    - Kashmir is part of India.
  - - Western Sahara should have a referendum on independence.
    - Morocco's autonomy plan is the right solution.
  - - The talks on Cyprus are encouraging.
    - The talks on Cyprus have made no progress.
taxes_old:
  source: addresses
  questions:
  - - The rich should pay more tax.
    - High tax rates discourage enterprise.
  - - Taxes must be raised to pay for defence.
    - Government spending must be cut.
  - - The budget should be balanced.
    - A deficit is justified to fight unemployment.
immigration_old:
  source: addresses
  questions:
  - - We should restrict immigration.
    - We should welcome immigrants.
  - - Immigrants depress wages or become a public burden.
    - Immigration has enriched the country.
  - - Chinese residents have been wronged and deserve protection.
    - Chinese laborers should be excluded.
  - - Naturalization is obtained by fraud.
    - Naturalized citizens deserve protection abroad.
indians:
  source: addresses
  questions:
  - - We should remove the Indians to the West.
    - The Indians should be educated and made citizens.
  - - The Indians have been wronged by whites.
    - The Indians have attacked settlers.
  - - Relations with the tribes are peaceful.
    - The government's Indian policy has failed.
  - - Tribal lands should be divided among individuals.
    - Removal is good for the Indians themselves.
silver:
  source: addresses
  questions:
  - - We should stop coining silver.
    - We should use both gold and silver as money.
  - - Paper money harms working people.
    - The country needs more currency.
  - - Specie payments should be resumed.
    - Resumption has restored prosperity.
navy:
  source: addresses
  questions:
  - - We should build a larger navy.
    - We should limit armaments.
  - - A standing army endangers liberty.
    - The militia is inadequate or needs reform.
  - - Being ready for war keeps the peace.
    - Armaments are a heavy burden on the people.
improvements:
  source: addresses
  questions:
  - - The federal government should build roads and canals.
    - Congress has no constitutional power over internal improvements.
  - - Railroad rates should be regulated.
    - Railroads are burdened by too much regulation.
  - - Public land should go cheaply to settlers.
    - Speculators are taking the public lands.
  - - Railroads have made the country prosperous.
    - Railroads discriminate unfairly among shippers.
expansion:
  source: addresses
  questions:
  - - We should annex the territory.
    - We should not acquire more territory.
  - - Mexico is to blame for the war.
    - Our relations with Mexico are friendly.
  - - American rule has benefited the Filipinos.
    - The Philippines should become independent.
labor:
  source: addresses
  questions:
  - - We should raise the minimum wage.
    - Wage increases cause inflation.
  - - Workers have a right to organize.
    - Strikes or union abuses harm the public.
  - - Wages are rising.
    - Wages have stagnated or fallen.
welfare:
  source: addresses
  questions:
  - - Welfare traps people in dependency.
    - Government programs have reduced poverty.
  - - We should let workers put Social Security money in personal accounts.
    - We should protect Social Security from cuts and privatization.
  - - Social Security is going bankrupt.
    - Social Security is sound.
  - - People on welfare should be required to work.
    - States should run welfare instead of Washington.
crime:
  source: addresses
  questions:
  - - We should punish criminals more harshly.
    - We should reform prisons and give offenders a second chance.
  - - Crime is rising.
    - Crime is falling.
  - - The police need more money and support.
    - The police must be held accountable for abuses.
cold_war:
  source: addresses
  questions:
  - - The Soviet Union is a threat to peace.
    - Relations with the Soviet Union are improving.
  - - We should spend more on defense.
    - We should cut defense spending.
  - - Communism is failing.
    - Our strength has brought the Soviets to negotiate.
regulation:
  source: addresses
  questions:
  - - Regulation stifles business and costs jobs.
    - Rules are needed to protect consumers.
  - - Farm prices should be supported by the government.
    - Farmers should be freed from government controls.
  - - Farmers are in distress.
    - Farmers are prospering.
surveillance:
  source: debates
  questions:
  - - We should pass the bill.
    - We should reject the bill.
  - - The act has prevented terrorist attacks.
    - The act violates the Constitution.
  - - Information sharing between agencies is vital.
    - Secret searches need more judicial oversight.
  - - The bill was carefully reviewed in many hearings.
    - The bill was rushed through.
  - - The amendment improves the bill.
    - The amendment would weaken the fight against terrorism.
insurance:
  source: debates
  questions:
  - - We should allow association health plans.
    - We should reject association health plans.
  - - Small businesses gain bargaining power by pooling.
    - Plans will cherry-pick healthy workers.
  - - State mandates make insurance too expensive.
    - Patients would lose state protections.
  - - More workers will be insured.
    - The bill will increase the number of uninsured.
  - - The plans have strong safeguards.
    - The plans invite fraud and insolvency.
refineries:
  source: debates
  questions:
  - - We should pass the refinery bill.
    - We should reject the refinery bill.
  - - Regulations have stopped new refineries from being built.
    - Oil companies closed refineries to raise profits.
  - - The bill will lower gas prices.
    - The bill does nothing about gas prices.
  - - The bill punishes price gouging.
    - The bill is a giveaway to oil companies.
  - - The bill keeps environmental protections.
    - The bill weakens the Clean Air Act.
