/** Runs Java tasks and native tasks on weft's carriers. Start with {@link dev.weft.Weft}. */
module dev.weft {
    requires static jdk.jfr;
    requires transitive java.management;

    exports dev.weft;
}
