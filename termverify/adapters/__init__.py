"""Control of the program under test. Adapters know nothing of scenarios or verdicts."""
