# Sized by arithmetic for about 90 minutes on a T4. The settings have not been tuned.
score:
  score:
    model: Qwen/Qwen3-1.7B
    task: gsm8k
    primary: true
    questions: 300
    train_questions: 320
    prompting:
      max_tokens: 320
      template: |-
        {question}
        Work it out briefly, then finish with "The answer is" and the number. /no_think
    method:
      rollouts: 4
      stage1_steps: 20
      stage2_steps: 20
      correction: >-
        Your answer may contain a mistake, perhaps from misreading the question.
        Fix it if so, then give the whole answer again in the same form. /no_think
      training: {learning_rate: 5.0e-5, batch_size: 8, lora_rank: 16, schedule: linear}
    arms: [multi-turn]
