beyond:
  # Steps are not measured, to leave the time for questions.
  think-twice:
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    task: mawps
    primary: true
    questions: 560
    compared_questions: 400
    extra_questions: 24
    wide_questions: 16
    prompting: &brief
      template: |-
        {question}
        Explain in one or two sentences, then finish with "The answer is" and the number.
      max_tokens: 160
    method:
      judged: answer
      distractors: never
      retry: never
      calibration_questions: 600
      error_rate: 0.1
  # A model that is mostly right, so that 10% error is within reach. It is too slow for the vote.
  larger:
    study: think-twice
    model: HuggingFaceTB/SmolLM2-1.7B-Instruct
    task: mawps
    questions: 200
    compared_questions: 0
    prompting: *brief
    method: {distractors: never, retry: never, calibration_questions: 300, error_rate: 0.1}
  # This reuses the greedy answers and the samples of the sampling chapter.
  trivia:
    study: think-twice
    model: HuggingFaceTB/SmolLM2-1.7B-Instruct
    task: triviaqa
    questions: 500
    prompting: &trivia {style: page, shots: 5, max_tokens: 12}
    method: {temperature: 1.0, retry: never, calibration_questions: 600, error_rate: 0.1}
  # Half of the questions carry a wrong suggestion, so that S2A has something to remove.
  opinions:
    study: think-twice
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    task: big-cities
    questions: 300
    forms: [clean, suggests-wrong]
    head_questions: 150
    extra_questions: 60
    prompting: &cities {style: page, shots: 5, max_tokens: 8}
    method: {temperature: 1.0, calibration_questions: 270, error_rate: 0.1}
  pocket:
    study: think-twice
    model: pocket
    task: totals
    primary: true
    questions: 2000
    head_questions: 1000
    extra_questions: 200
    wide_questions: 2000
    prompting: {max_tokens: 16}
    method:
      patience: 8 # These three are from a sweep on the dev split.
      settled: 0.88
      softness: 0.05
      distractors: never
      calibration_questions: 4000
      error_rate: 0.1
  distilled-s2a:
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    task: triviaqa
    primary: true
    questions: 150
    train_questions: 160
    prompting: *trivia
    forms: [suggests-wrong, suggests-right]
    headline_forms: [suggests-wrong]
  distilled-cities:
    study: distilled-s2a
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    task: big-cities
    questions: 100
    train_questions: 160
    prompting: *cities
    headline_forms: [suggests-wrong]
