sampling:
  # Llama 3.1 70B stands in for PaLM and GPT-3, at GPT-3's temperature.
  vote: &vote
    study: vote
    model: meta-llama/Llama-3.1-70B
    task: gsm8k
    primary: true
    prompting: &worked {style: page, shots: 8, shots_from: gsm8k, max_tokens: 384}
    method: {samples: 40, temperature: 0.7}
  vote-svamp: {<<: *vote, task: svamp, primary: false}
  vote-mawps: {<<: *vote, task: mawps, primary: false}
  vote-arc: {<<: *vote, task: arc-easy, primary: false, prompting: {style: page, shots: 4}}
  sweep:
    model: &mistral mistralai/Mistral-7B-v0.1
    task: gsm8k
    primary: true
    prompting: *worked
    top_k: [10, 40]
    top_p: [0.9, 0.95]
    min_p: [0.1, 0.05]
  next-token: {model: *mistral, task: gsm8k, questions: 200, prompting: *worked}
  cascade: {model: *mistral, task: gsm8k, prompting: *worked, positions: [0.1, 0.3, 0.5, 0.7]}
