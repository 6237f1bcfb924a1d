package sun.nio.ch;

import java.io.IOException;
import java.util.function.Supplier;

/** Passes each registration on to the poller for the calling thread. {@code dev.weft.SocketPoller} defines it. */
final class PollerSwitch extends Poller {
    private final Supplier<Poller> choice;

    PollerSwitch(Supplier<Poller> choice) {
        this.choice = choice;
    }

    @Override
    void implRegister(int descriptor) throws IOException {
        choice.get().implRegister(descriptor);
    }

    @Override
    void implDeregister(int descriptor, boolean polled) {
        choice.get().implDeregister(descriptor, polled);
    }

    @Override
    int poll(int timeout) {
        throw new UnsupportedOperationException("only the pollers behind it are polled");
    }
}
