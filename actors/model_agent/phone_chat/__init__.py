"""Chat from the phone: who is listened to, what a message does, and what is sent back."""
