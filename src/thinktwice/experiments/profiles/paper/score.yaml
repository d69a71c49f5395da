# Gemini has no open weights, so Gemma stands in. docs/score.md lists every substitution.
score:
  math:
    study: score
    model: google/gemma-2-9b-it  # For Gemini 1.5 Flash.
    task: math500
    primary: true
    train_questions: 12000
    prompting: &maths
      max_tokens: 640  # Ten attempts have to fit in the context.
      template: |-
        You are an expert at mathematics. Reply with a step-by-step solution and nothing else.
        Close with: Final Answer: The final answer is $answer$. I hope it is correct.

        {question}
    method: &method
      stage1_steps: 1500
      stage2_steps: 1500
      training: {learning_rate: 5.0e-6, batch_size: 64, activation_checkpointing: true}
    arms: [self-refine, star, star+, pair-sft, pair-sft+, multi-turn, single-turn, no-stage-1,
           no-shaping, star-stage-2, offline, discounted]
    imitation: {training: {learning_rate: 5.0e-6, batch_size: 512, activation_checkpointing: true}}
    probes: {arms: [base, score, star+, pair-sft]}
  code:
    study: score
    model: google/codegemma-7b-it  # For Gemini 1.0 Pro.
    task: mbpp
    transfer: [humaneval]
    repair: humaneval-repair  # For MBPP-R.
    prompting: {shots: 3}
    method:
      beta2: 0.25
      stage1_steps: 750
      stage2_steps: 750
      correction: >-
        Your program may contain a mistake, perhaps from misreading the request.
        Fix it if so, then reply with the final program alone, in one Python code block.
      training: {learning_rate: 1.0e-5, batch_size: 16, activation_checkpointing: true}
    arms: [self-refine, pair-sft]
    imitation: {training: {learning_rate: 1.0e-5, batch_size: 128, activation_checkpointing: true}}
  three-turns:
    study: score
    model: google/gemma-2-2b-it
    task: math500
    train_questions: 12000
    prompting: *maths
    method: {<<: *method, attempts: 3, stage1_steps: 1000, stage2_steps: 1000}
