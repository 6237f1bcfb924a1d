package dev.weft;

import java.lang.management.ManagementFactory;
import java.util.concurrent.CompletableFuture;
import javax.management.InstanceAlreadyExistsException;
import javax.management.InstanceNotFoundException;
import javax.management.JMException;
import javax.management.ObjectName;

/** A runtime's MXBean in the platform's server. Starting that server is slow, so no task waits for it. */
final class Registration {
    /** Null inside if JMX is turned off. */
    private final CompletableFuture<ObjectName> name;

    Registration(String label, WeftRuntimeMXBean bean) {
        name = isWanted()
                ? CompletableFuture.supplyAsync(() -> register(label, bean), Registration::inBackground)
                : CompletableFuture.completedFuture(null);
    }

    /** Checks the setting, and so can be called before there is anything to clean up. */
    static boolean isWanted() {
        String value = Loader.setting("weft.jmx");
        if (value != null && !value.equalsIgnoreCase("true") && !value.equalsIgnoreCase("false")) {
            throw new IllegalStateException("weft.jmx is \"" + value + "\", but must be true or false");
        }
        return !"false".equalsIgnoreCase(value);
    }

    ObjectName name() {
        ObjectName registered = name.join();
        if (registered == null) {
            throw new IllegalStateException("no MXBean is registered: run without -Dweft.jmx=false");
        }
        return registered;
    }

    /** If it is not registered yet, it is removed as soon as it is. */
    void remove() {
        name.thenAccept(registered -> {
            try {
                if (registered != null) {
                    ManagementFactory.getPlatformMBeanServer().unregisterMBean(registered);
                }
            } catch (InstanceNotFoundException e) {
                // Somebody else has removed it.
            } catch (JMException e) {
                throw new IllegalStateException(e);
            }
        });
    }

    private static ObjectName register(String label, WeftRuntimeMXBean bean) {
        for (int copy = 1; ; copy++) {
            try {
                ObjectName name = new ObjectName("dev.weft:type=Runtime,name=" + label + (copy == 1 ? "" : "-" + copy));
                return ManagementFactory.getPlatformMBeanServer().registerMBean(bean, name).getObjectName();
            } catch (InstanceAlreadyExistsException e) {
                // Another class loader's copy of this jar has the name.
            } catch (JMException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    private static void inBackground(Runnable work) {
        Daemons.newThread("weft-jmx", work).start();
    }
}
