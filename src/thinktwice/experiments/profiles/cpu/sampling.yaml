sampling:
  # The self-knowledge and S2A cases put TriviaQA the same way, and so reuse these samples.
  vote:
    model: HuggingFaceTB/SmolLM2-1.7B-Instruct
    task: triviaqa
    primary: true
    questions: 500
    prompting: {style: page, shots: 5, max_tokens: 12}
    method: {samples: 16, temperature: 1.0}
