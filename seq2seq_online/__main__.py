from seq2seq_online.cli import main

main()
