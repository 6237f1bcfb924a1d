package sun.nio.ch;

import java.io.IOException;

/** What {@link PollerSwitch} is compiled against: the abstract methods of JDK 25's class. It is not shipped. */
abstract class Poller {
    abstract void implRegister(int descriptor) throws IOException;

    abstract void implDeregister(int descriptor, boolean polled);

    abstract int poll(int timeout) throws IOException;
}
