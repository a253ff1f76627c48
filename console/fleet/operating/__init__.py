"""What a person does to an agent, on the console's side."""
