# Sized for about three hours on a T4. It has not been run, and its settings are not tuned.
scpo:
  gsm8k:
    study: scpo
    model: Qwen/Qwen3-1.7B
    task: gsm8k
    primary: true
    questions: 400
    vote_questions: 100
    train_questions: 250
    prompting:
      # Thinking would take thousands of tokens for each sample.
      template: "{question}\nWork it out step by step, then finish with \"The answer is\" and the number. /no_think"
      max_tokens: 384
    baselines: [scpo-semi, irpo-gold, irpo-rm, lmsi, unweighted]
    method:
      piece: 64
      training:
        learning_rate: 5.0e-5
        batch_size: 8
        lora_rank: 16
        activation_checkpointing: true
      generation:
        problems: 250
        template: "Here are some problems.\n\n{examples}\n\nWrite one new problem that is about as hard. It must be complete in itself, and have one answer. Reply with the problem alone: do not solve it. /no_think"
      reward:
        model: Skywork/Skywork-Reward-V2-Qwen3-0.6B
        tasks: [gsm8k]
