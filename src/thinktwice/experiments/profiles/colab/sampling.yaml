# The base model, since these chapters prompt with worked examples.
sampling:
  vote:
    model: Qwen/Qwen3-1.7B-Base
    task: gsm8k
    primary: true
    questions: 500
    prompting: {style: page, shots: 4, max_tokens: 256}
    method: {samples: 16}
  sweep:
    model: Qwen/Qwen3-1.7B-Base
    task: gsm8k
    primary: true
    questions: 100
    prompting: &worked {style: page, shots: 4, max_tokens: 256}
    samples: 2
    temperatures: [0.7, 1.0, 1.5, 3.0]
  next-token: {model: Qwen/Qwen3-1.7B-Base, task: gsm8k, questions: 100, prompting: *worked}
  cascade: {model: Qwen/Qwen3-1.7B-Base, task: gsm8k, questions: 300, prompting: *worked}
