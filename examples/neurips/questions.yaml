# The local reader checks each statement against single sentences, so each is short and plain.
questions:
- id: model
  text: What kind of model does the paper use?
  options:
    neural: The paper uses an artificial neural network.
    bayesian: The paper uses a Bayesian probabilistic model.
- id: fitting
  text: How is the model fitted?
  options:
    gradient: The model is trained by gradient descent or backpropagation.
    posterior: The posterior distribution is inferred by sampling or variational approximation.
- id: knowledge
  text: Where does the model's structure come from?
  options:
    learned: Features and representations are learned from the data.
    prior: A prior distribution expresses assumptions about the data.
- id: motive
  text: What is the work for?
  options:
    brain: The work explains how neurons in the brain compute.
    recognition: The work recognises images, speech or language.
    uncertainty: The work estimates uncertainty.
- id: evidence
  text: What is offered as evidence?
  options:
    benchmarks: The method achieves state-of-the-art performance on benchmarks.
    theory: The paper proves theoretical bounds.
    simulation: The model is tested in simulations.
- id: obstacle
  text: What difficulty does the paper take on?
  options:
    training: Deep networks are difficult to train.
    intractable: Exact inference is intractable.
